//! The `main` attribute. Use it through `strategy-sdk`.
