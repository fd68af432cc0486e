site_name: clustergym
site_dir: build/site
strict: true
use_directory_urls: false  # so that the site can be read from disk
exclude_docs: |
  *.py
  __pycache__/
# The hooks add the README and the API reference, and list every page.
hooks: [docs/site_hooks.py]
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
validation:
  anchors: warn
  unrecognized_links: warn
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site_hooks.py:ExamplesAsCode]
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
