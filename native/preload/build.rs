fn main() {
    // The compiler may merge a hook with its export. Its address must still be this library's, even where a
    // driver with the same name for it was loaded first.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic");
    }
}
