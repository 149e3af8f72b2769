//! The `cardmark` command.

fn main() -> std::process::ExitCode {
    cardmark::cli::main()
}
