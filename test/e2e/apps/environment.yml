# The toolchains for the Rust and C# wrappers. ./dev installs them for the apps tests and for lint.
name: lapidary-apps
channels: [conda-forge, nodefaults]
dependencies:
  - dotnet-sdk=10.0.*
  - rust=1.96.0
