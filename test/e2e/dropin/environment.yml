# Programs that were written for ONNX Runtime's Python API, for `./dev test --drop-in` and
# `./dev bench --python`. Optimum needs an older transformers than the benchmarks' exporters do.
name: lapidary-dropin
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - pip
  - pytorch-cpu=2.10
  - libblas=*=*openblas
  # For OpenCV, which RapidOCR imports.
  - libgl
  - libglib
  - pip:
      - nanobind-backend
      - onnxruntime
      - onnx==1.24.*
      - optimum-onnx==0.1.*
      - pandas
      - rapidocr==3.10.*
      - lightgbm==4.7.*
      - onnxmltools==1.16.*
      - skl2onnx==1.20.*
      - xgboost-cpu==3.2.*
      - pytest
