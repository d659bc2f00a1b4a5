// How the device is connected: its place on the PCI bus, its link to the host, and its peers, of which it has none.
#include <cuda.h>

#include <array>
#include <charconv>

#include "cuda/api/entry.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// The domain, the bus, the device and the function.
using PciAddress = std::array<int, 4>;

PciAddress pci_address_of(Device& device) {
  return {device.attribute(cudaDevAttrPciDomainId), device.attribute(cudaDevAttrPciBusId),
          device.attribute(cudaDevAttrPciDeviceId), 0};
}

// Either the domain or the function may be missing.
std::optional<PciAddress> parse_pci_address(std::string_view text) {
  std::vector<int> numbers;
  std::string separators;
  for (const char* at = text.data();; separators += *at++) {
    const auto [end, failure] = std::from_chars(at, text.data() + text.size(), numbers.emplace_back(), 16);
    if (failure != std::errc()) return std::nullopt;
    at = end;
    if (at == text.data() + text.size()) break;
  }
  if (separators == "::.") return PciAddress{numbers[0], numbers[1], numbers[2], numbers[3]};
  if (separators == "::") return PciAddress{numbers[0], numbers[1], numbers[2], 0};
  if (separators == ":.") return PciAddress{0, numbers[0], numbers[1], numbers[2]};
  return std::nullopt;
}

}  // namespace

extern "C" {

cudaError_t cudaDeviceGetPCIBusId(char* text, int size, int device) {
  return enter(__func__, [&](Session& session) {
    if (device != 0) return cudaErrorInvalidDevice;
    if (text == nullptr || size <= 0) return cudaErrorInvalidValue;
    const auto [domain, bus, number, function] = pci_address_of(session.device());
    const std::string whole = fmt::format("{:04X}:{:02X}:{:02X}.{}", domain, bus, number, function);
    const size_t length = whole.copy(text, size - 1);
    text[length] = '\0';
    return length == whole.size() ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* text) {
  return enter(__func__, [&](Session& session) {
    const std::optional<PciAddress> wanted = text != nullptr ? parse_pci_address(text) : std::nullopt;
    if (!wanted || device == nullptr) return cudaErrorInvalidValue;
    return *wanted == pci_address_of(session.device()) ? set_output(device, 0) : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  if (peer != 0) return finish_call(__func__, cudaErrorInvalidDevice);
  return finish_call(__func__, flags != 0 ? cudaErrorInvalidValue : cudaErrorPeerAccessUnsupported);
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return finish_call(__func__, peer == 0 ? cudaErrorPeerAccessNotEnabled : cudaErrorInvalidDevice);
}

// The two devices must differ, so no pair is valid.
// NOLINTNEXTLINE(readability-non-const-parameter)
cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr /*attribute*/, int /*from*/, int /*to*/) {
  return finish_call(__func__, value == nullptr ? cudaErrorInvalidValue : cudaErrorInvalidDevice);
}

// The simulator reports no way to flush another device's writes.
cudaError_t cudaDeviceFlushGPUDirectRDMAWrites(cudaFlushGPUDirectRDMAWritesTarget target,
                                               cudaFlushGPUDirectRDMAWritesScope scope) {
  return enter(__func__, [&](Session& session) {
    const auto real = WARPDIFF_REAL_DRIVER(session.device(), cuFlushGPUDirectRDMAWrites);  // the numbers agree
    if (real == nullptr) return cudaErrorNotSupported;
    return from_driver(real(static_cast<CUflushGPUDirectRDMAWritesTarget>(target),
                            static_cast<CUflushGPUDirectRDMAWritesScope>(scope)));
  });
}

#if CUDART_VERSION >= 13000
// NOLINTNEXTLINE(readability-non-const-parameter)
cudaError_t cudaDeviceGetP2PAtomicCapabilities(unsigned* capabilities, const cudaAtomicOperation* operations,
                                               unsigned count, int /*from*/, int /*to*/) {
  const bool has_arguments = capabilities != nullptr && operations != nullptr && count != 0;
  return finish_call(__func__, has_arguments ? cudaErrorInvalidDevice : cudaErrorInvalidValue);
}

// The simulator reports no native atomics, like a GPU on the PCI bus.
cudaError_t cudaDeviceGetHostAtomicCapabilities(unsigned* capabilities, const cudaAtomicOperation* operations,
                                                unsigned count, int device) {
  return enter(__func__, [&](Session& session) {
    if (device != 0) return cudaErrorInvalidDevice;
    if (capabilities == nullptr || operations == nullptr || count == 0) return cudaErrorInvalidValue;
    if (const auto real =
            WARPDIFF_REAL_DRIVER(session.device(), cuDeviceGetHostAtomicCapabilities))  // the numbers agree
      return from_driver(real(capabilities, reinterpret_cast<const CUatomicOperation*>(operations), count, device));
    const auto is_known = [](cudaAtomicOperation one) {
      return static_cast<unsigned>(one) <= cudaAtomicOperationFloatMax;
    };
    if (!std::all_of(operations, operations + count, is_known)) return cudaErrorInvalidValue;
    std::fill_n(capabilities, count, 0);
    return cudaSuccess;
  });
}
#endif

}  // extern "C"
