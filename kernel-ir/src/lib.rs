//! Internal to corsac: the Kernel IR and its passes.
