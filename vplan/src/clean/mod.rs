//! Scalar clean-up: brings a function into the form that the vectorizer expects.
