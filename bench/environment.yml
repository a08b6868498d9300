# The peers and exporters, for `./dev bench` and `./dev test --models`. The build needs none of it.
name: lapidary-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  # PyPI's PyTorch would bring gigabytes of CUDA. It only exports here, so OpenBLAS will do for MKL.
  - pytorch-cpu=2.10
  - torchvision=0.26=cpu*
  - libblas=*=*openblas
  - pip:
      # Unpinned: Lapidary is measured against the peers' newest releases.
      - nncf
      - onnxruntime
      - openvino
      # Pinned: these decide which ops the exported graphs hold.
      - lightgbm==4.7.*
      - onnx==1.24.*
      - onnxmltools==1.16.*
      - onnxscript==0.7.*
      - silero-vad==6.3
      - skl2onnx==1.20.*
      - timm==1.0.*
      - transformers==5.27.*
      - ultralytics-opencv-headless==8.4.*
      - xgboost-cpu==3.2.*
      - nanobind-backend
      - pytest
