// FAULTY ON PURPOSE: variants of kernels/murmur2.cuh, from a question on NVIDIA's forums.
#pragma once

#include <cstdint>

namespace faulty {

// As reported: each word is read with one 32-bit load, at any address.
void murmur2_windows_reported(const char* text, int length, int window, std::uint32_t* hashes);

// A model of the reporter's GPU, which evidently rounded such an address down to a multiple of 4. Today's GPUs fault.
void murmur2_windows_rounded(const char* text, int length, int window, std::uint32_t* hashes);

}  // namespace faulty
