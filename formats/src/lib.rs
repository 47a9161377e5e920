//! Internal to corsac: files to and from Arrow batches.
