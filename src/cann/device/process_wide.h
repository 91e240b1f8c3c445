// The objects that all of a program's threads share.
#pragma once

namespace linsparse::cann {

template <class T>
T& process_wide();

/// Makes the object before `main`. If threads raced to make it, ThreadSanitizer would report that
/// in a program which links an uninstrumented build of this library.
template <class T>
inline const T* const kMadeEarly = &process_wide<T>();

/// The one T. It is never destroyed, because a program's static objects may use it at exit.
template <class T>
T& process_wide() {
  static_cast<void>(&kMadeEarly<T>);
  static T& object = *new T;
  return object;
}

}  // namespace linsparse::cann
