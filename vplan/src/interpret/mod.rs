//! The interpreter, which is the oracle for every transform and form.
