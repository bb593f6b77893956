title: Recommending with Style
author: The stylerec developers
copyright: "2027"
only_build_toc_files: true

# papermill has already executed every page.
execute:
  execute_notebooks: "off"

bibtex_bibfiles: [references.bib]

launch_buttons:
  binderhub_url: ""

sphinx:
  extra_extensions: [sphinx-mathjax-offline]
  config:
    html_static_path: [_static]
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_theme_options:
      logo:
        text: Recommending with Style
      extra_footer: Text under CC BY 4.0, code under the MIT licence.
      use_fullscreen_button: false
