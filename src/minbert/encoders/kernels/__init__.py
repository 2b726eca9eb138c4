"""Our own bf16 kernels for CPUs with AVX512-BF16 and no AMX, such as AMD's since Zen 4.

There oneDNN repacks each weight for each product, prepares a kernel for each new token count, and leaves
everything between the products to separate passes. The C files here are compiled on first use. Where they
cannot be, or with MINBERT_KERNELS=0, `library.suits` says no and torch does the work.
"""
