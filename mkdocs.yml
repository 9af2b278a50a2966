site_name: Feint
theme:
  name: readthedocs
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - scanning.md
      - fixing.md
      - ci-and-scale.md
      - variations.md
      - languages.md
      - reports.md
      - attacking.md
      - shielding.md
      - hardening.md
      - question-answering.md
      - retrieval.md
      - pipelines.md
      - your-own-model.md
      - endpoints.md
      - data-files.md
      - extending.md
      - from-textattack.md
  - reference.md
  - Measurements:
      - results.md
      - papers.md
  - contributing.md
