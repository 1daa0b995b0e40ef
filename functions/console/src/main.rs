fn main() -> std::process::ExitCode {
    let own = serac_api::Slice::Console.routes().into_iter();
    serac_api::lambda::run(own.chain(serac_console::routes()).chain(serac_mcp::routes()).collect())
}
