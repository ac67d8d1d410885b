"""Runs what matrixopt writes and compares it with an independent reference.

Of the product, only `matrixopt.optimize`, its error type and the launcher are used.
Imports run down this list:

    twins                           runs random C and C++ against its scalar twin
    element_kernels, notation_in_c  subscript algorithms and structured products in C and C++
    kernels                         loops over arrays in C and C++
    __main__, search, reduce        run many random programs, replay one, shrink one
    generator                       a random program from a seed, of a kind on the next three lines
    array_loops, arrays             a loop over arrays of small matrices
    structured                      structured factors, parts of results, and subscript algorithms
    statements, expressions, places expressions on matrices of any size
    structures, subscripts          patterns and algorithms as instructions
    patterns, algorithms            structured matrices and subscript loops, for both IR and C
    choices, specials               random choices; infinities, NaNs, zeros and extremes
    check, emulated                 lower a program, run it, compare all of its memory
    native, settings                the JIT in a worker process; CPUs, pipelines and flags
    builder                         one call per instruction, giving both its text and its meaning
    control                         loops and conditions as clang writes them
    program                         steps, loops, branches and calls, which print and run themselves
    semantics, memory               what each operation computes; buffers and their guarded pages
    elements                        element types and their bytes
"""
