site_name: posegauge
site_description: Evaluate pose estimators for people, hands and animals
strict: true
use_directory_urls: false  # so that the pages open from the disk; only search needs a server
watch: [src]
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the theme would fetch its fonts from the network
  icon:
    logo: material/run
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false  # the options that arrive as **options
            extensions: [docs/docstrings.py]
            # Besides what is private, the members that only the package itself calls.
            filters: ["!^_", "!^(blocks|records|record_columns|chart|rendered|suffix_for|check_output|input_files|datasets|title|suffixes)$"]
            heading_level: 3
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start here: index.md
  - Tutorials:
      - A COCO researcher: tutorials/coco.md
      - A YOLO user: tutorials/yolo.md
      - An animal lab: tutorials/lab.md
      - A motion lab: tutorials/motion.md
      - glossary.md
  - Your files:
      - formats.md
      - projects.md
      - motion-files.md
      - coming-from.md
  - Measuring:
      - metrics.md
      - Pixels and cut-offs: distances.md
      - 3D poses: 3d.md
      - angles.md
      - Tracks: tracks.md
      - A new skeleton: new-skeleton.md
  - Finding faults:
      - diagnosis.md
      - tuning.md
      - viewer.md
      - audit.md
      - Screening video: screening.md
  - Comparing and publishing:
      - comparison.md
      - verdicts.md
      - Checking an export: gate.md
      - papers.md
      - report.md
  - At scale:
      - training.md
      - shards.md
      - server.md
  - Reference:
      - reference.md
      - api.md
      - troubleshooting.md
      - performance.md
      - architecture.md
