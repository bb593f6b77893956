format: jb-book
root: intro
parts:
  - caption: Chapters
    chapters:
      - file: get
      - file: 00_start
      - file: 01_baselines
        sections:
          - file: 01_baselines_further
      - file: 02_personas
        sections:
          - file: 02_personas_further
      - file: 03_scr
        sections:
          - file: 03_scr_further
      - file: 04_injection
        sections:
          - file: 04_injection_further
      - file: 05_whisper
        sections:
          - file: 05_whisper_further
      - file: 06_dpp
        sections:
          - file: 06_dpp_further
      - file: 07_storefront
      - file: scorecard
  - caption: For readers
    chapters:
      - file: appendix/maths
      - file: appendix/glossary
      - file: appendix/method
      - file: appendix/data
      - file: appendix/references
      - file: appendix/teaching
  - caption: Manual
    chapters:
      - file: appendix/running
      - file: appendix/parameters
      - file: appendix/report
      - file: appendix/your-data
      - file: appendix/shop-file
      - file: appendix/saved-models
      - file: appendix/your-model
      - file: appendix/library
      - file: appendix/speed
      - file: appendix/contributing
      - file: appendix/status
