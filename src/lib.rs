//! Run untrusted code against real tools.
