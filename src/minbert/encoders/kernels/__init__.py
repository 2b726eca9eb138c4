"""Our own kernels: for CPUs with AVX512-BF16 and no AMX, and in `avx2` a frozen pass for older ones.

oneDNN repacks each weight for each product, prepares a kernel for each new token count, and leaves
everything between the products to separate passes. The C files here are compiled on first use. Where they
cannot be, or with MINBERT_KERNELS=0, `suits` says no and torch does the work.
"""
