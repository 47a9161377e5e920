//! Internal to corsac: core programs to query plans, and plans to Kernel IR.
