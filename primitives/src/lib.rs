//! Internal to corsac: kernels and data structures on CUDA and on the CPU.
