//! Builds functions from code written as a person writes it.
