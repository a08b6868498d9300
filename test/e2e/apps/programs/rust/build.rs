//! Links the libraries that test_rust.py has compiled into the folder MODELS.

fn main() {
    println!("cargo::rustc-link-search=native={}", env!("MODELS"));
    for name in [
        "mixed",
        "containers",
        "dtypes",
        "cache",
        "spin",
        "crate",
        "steps",
    ] {
        println!("cargo::rustc-link-lib={name}");
    }
}
