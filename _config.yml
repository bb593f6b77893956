title: Recommending with Style
author: The stylerec developers
copyright: "2027"
only_build_toc_files: true

# papermill has already executed every page.
execute:
  execute_notebooks: "off"

bibtex_bibfiles: [references.bib]

# With an address here, the site links to it, and each chapter has a Binder button.
repository:
  url: ""
  branch: main

sphinx:
  config:
    # Jupyter Book's own list, less sphinx_thebe, which logs an error on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - sphinx-mathjax-offline
    html_static_path: [_static]
    html_context: {default_mode: auto}
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_theme_options:
      logo:
        text: Recommending with Style
      extra_footer: Text under CC BY 4.0, code under the MIT licence.
      use_fullscreen_button: false
      navbar_persistent: []  # a second header, whose hidden buttons leave a phone's own dead
