"""The only importer of llvmlite. It may end the process or set LLVM's options, so it runs in a worker."""
