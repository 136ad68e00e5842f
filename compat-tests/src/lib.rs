//! Black-box tests of the `linarite` binary.
