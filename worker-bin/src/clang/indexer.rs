//! libclang's indexer.
