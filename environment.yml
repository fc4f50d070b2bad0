name: bert-geometry
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.12,<3.13
  - pip >=25,<27
  - hatchling >=1.27,<2
  - editables >=0.5,<1
  # models
  - pytorch >=2.10,<3
  - transformers >=5.10,<6
  - safetensors >=0.6,<1
  # analysis
  - numpy >=2.1,<3
  - scipy >=1.15,<2
  - pandas >=2.2,<4
  - pyarrow >=18,<30
  - scikit-learn >=1.7,<2
  - umap-learn >=0.5.9,<0.6
  - urllib3 >=2.2,<3
  # figures
  - matplotlib-base >=3.10,<4
  - seaborn-base >=0.13,<0.14
  - font-ttf-noto-cjk
  # notebooks
  - jupyterlab >=4.4,<5
  - ipykernel >=6.29,<8
  - anywidget >=0.9.18,<1
  - ipywidgets >=8.1,<9
  - papermill >=2.6,<3
  - tqdm >=4.67,<5
  - psutil >=5.9
  - joblib >=1.4,<2
  # corpora
  - openjdk >=17,<26
  - requests >=2.32,<3
  - filelock >=3.16,<4
  - defusedxml >=0.7,<0.8
  # the report
  - sphinx >=8,<10
  - myst-nb >=1.3,<2
  - sphinx-book-theme >=1.2,<2
  - sphinx-copybutton >=0.5.2,<1
  - beautifulsoup4 >=4.13,<5
  - jinja2 >=3.1,<4
  - pillow >=10
  - pyyaml >=6,<7
  # many machines
  - distributed >=2025.5
  # checks
  - actionlint >=1.7,<2
  - pytest >=8,<10
  - pytest-xdist >=3.6,<4
  - hypothesis >=6.130,<7
  - ruff >=0.14,<1
  - mypy >=1.18,<3
  - pip:
      # reading users' files
      - chardet>=7.8,<8
      - python-calamine>=0.4,<1
      - sentencex>=1.0.32,<2
      # checks
      - import-linter>=2.6,<3
      - selenium>=4.30,<5 # conda's needs a program that is not built for Linux on Arm
