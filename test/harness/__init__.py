"""Runs what matrixopt writes and compares it with an independent reference.

Of the product, only `matrixopt.optimize`, its error type and the launcher are used.
Imports run down this list:

    twins, kernels                  random loops in C and C++, each run against its scalar twin
    __main__, search, reduce        run many random programs, replay one, shrink one
    generator                       a random program from a seed, of one of the next two kinds
    array_loops, arrays             a loop over arrays of small matrices
    expressions, places             expressions on matrices of any size
    check, emulated                 lower a program, run it, compare all of its memory
    native, settings                the JIT in a worker process; CPUs, pipelines and flags
    builder                         one call per instruction, giving both its text and its meaning
    control                         loops and conditions as clang writes them
    program                         steps, loops, branches and calls, which print and run themselves
    semantics, memory               what each operation computes; buffers and their guarded pages
    elements                        element types and their bytes
"""
