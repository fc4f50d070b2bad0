# All that `make report` needs: no model, no torch and no corpus.
name: bert-geometry-report
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.12,<3.13
  - numpy >=2.1,<3
  - pandas >=2.2,<4
  - filelock >=3.16,<4
  - tqdm >=4.67,<5
  - sphinx >=8,<10
  - myst-nb >=1.3,<2
  - sphinx-book-theme >=1.2,<2
  - sphinx-copybutton >=0.5.2,<1
  - defusedxml >=0.7,<0.8
  - jinja2 >=3.1,<4
  - pillow >=10
  - pyyaml >=6,<7
