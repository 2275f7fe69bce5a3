//! Gives the shared library its SONAME, which changes just when Cargo takes two versions to be incompatible.

fn main() {
    let version = match env!("CARGO_PKG_VERSION_MAJOR") {
        "0" => concat!("0.", env!("CARGO_PKG_VERSION_MINOR")),
        major => major,
    };
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libchordal_c.so.{version}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
