//! A loop vectorizer.
