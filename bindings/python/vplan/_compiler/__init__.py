"""From a function's syntax tree and the kinds of its arguments to steps of vplan's builder.

One pass runs over the tree as an interpreter would, with values that stand for what the code will compute. Tuples,
shapes, views and calls exist only here: the builder sees numbers, addresses, branches and loops. Each module imports
only those before it:

    dtypes, liveness, source, values, bounds, code, conversion, merge, integers, arithmetic, arrays, iteration,
    elementwise, scalars, reductions, library, versions, recurrences, expressions, statements, loops, frame,
    signature, program
"""
