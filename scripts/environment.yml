# Everything that the build needs, without root. See docs/installation.md.
name: bellman
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cmake>=3.18
  - make
  - pkg-config
  - cjson
  - hdf5>=1.10=nompi*
