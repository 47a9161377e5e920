//! Internal to corsac: the interpreter of Kernel IR.
