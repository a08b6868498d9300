//! Compiles the model into a static library and a Rust module, again whenever it changes.

use std::env;
use std::process::Command;

const MODEL: &str = "../digits/digits.onnx";

fn main() {
    let out = env::var("OUT_DIR").expect("Cargo sets OUT_DIR");
    let compiler = env::var_os("LAPIDARY").unwrap_or("lapidary".into());
    let status = Command::new(compiler)
        .args(["compile", MODEL, "-o", &out])
        .args(["--name", "digits", "--bindings", "rust"])
        .status()
        .expect("lapidary must be on PATH, or LAPIDARY must name it");
    assert!(status.success(), "lapidary could not compile {MODEL}");

    println!("cargo::rerun-if-changed={MODEL}");
    println!("cargo::rerun-if-env-changed=LAPIDARY");
    println!("cargo::rustc-link-search=native={out}");
    println!("cargo::rustc-link-lib=static=digits");
}
