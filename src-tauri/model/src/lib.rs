//! Model providers: wire formats, retries and prices.
