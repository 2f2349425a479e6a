site_name: lexarray
docs_dir: build/manual  # `make docs` copies the pages there, so that their links work as in the repository
site_dir: build/site
use_directory_urls: false
strict: true
validation: {anchors: warn, unrecognized_links: warn, omitted_files: warn}

theme:
  name: material
  font: false
  palette: {primary: white}
  features: [content.code.copy, navigation.sections]

nav:
  - README.md
  - Start:
      - docs/quickstart.md
      - docs/korean.ko.md
      - docs/migration.md
      - examples/README.md
  - Tasks:
      - docs/files.md
      - docs/korean.md
      - docs/subwords.md
      - docs/transformers.md
      - docs/passages.md
      - docs/vectors.md
      - docs/embeddings.md
      - docs/classifiers.md
      - docs/labeling.md
      - docs/search.md
      - docs/scale.md
  - Reference:
      - docs/reference.md
      - docs/format.md
      - docs/limits.md
      - docs/privacy.md
      - docs/benchmarks.md
      - docs/architecture.md
      - CHANGELOG.md

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search: {lang: [en, ko]}
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [tools/docstrings.py]
            docstring_options: {warnings: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false
