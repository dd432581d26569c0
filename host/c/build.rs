//! Names the shared library as `scripts/install-c` installs it.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libhwpolicy.so.1");
    }
}
