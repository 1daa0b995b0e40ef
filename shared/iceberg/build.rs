//! Sets `cfg(specs)` if `SERAC_SPECS_DIR` is set. Without it, the tests that read Apache's files
//! show as ignored.

fn main() {
    println!("cargo::rerun-if-env-changed=SERAC_SPECS_DIR");
    println!("cargo::rustc-check-cfg=cfg(specs)");
    if std::env::var_os("SERAC_SPECS_DIR").is_some() {
        println!("cargo::rustc-cfg=specs");
    }
}
