cmake_minimum_required(VERSION 3.18...4.0)
project(lexarray LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(LEXARRAY_FLAGS "" CACHE STRING "Extra compile and link flags, such as -fsanitize=address")
option(LEXARRAY_WERROR "Compile the core with -Wall -Wextra -Werror" OFF)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

nanobind_add_module(_core NOMINSIZE NOSTRIP
  core/bindings/module.cpp core/bindings/base.cpp core/bindings/tables.cpp core/bindings/passes.cpp
  core/bindings/korean.cpp core/bindings/subwords.cpp core/bindings/arrays.cpp core/bindings/vectors.cpp
  core/bindings/linear.cpp core/bindings/neural.cpp core/bindings/search.cpp
  core/simd/dispatch.cpp core/simd/portable.cpp core/simd/sse2.cpp core/simd/avx2.cpp core/simd/avx512.cpp
  core/simd/neon.cpp)
target_include_directories(_core PRIVATE core)
target_link_libraries(_core PRIVATE Threads::Threads)

# System headers are exempt, and so is nanobind's library, which is a target of its own.
if(LEXARRAY_WERROR AND NOT MSVC)
  target_compile_options(_core PRIVATE -Wall -Wextra -Werror)
  target_include_directories(_core SYSTEM PRIVATE "${NB_DIR}/include" ${Python_INCLUDE_DIRS})
endif()

separate_arguments(extra_flags NATIVE_COMMAND "${LEXARRAY_FLAGS}")
target_compile_options(_core PRIVATE ${extra_flags})
target_link_options(_core PRIVATE ${extra_flags})

# Without this, an older C++ runtime that another package has loaded crashes on the first lock.
if(MSVC)
  target_compile_definitions(_core PRIVATE _DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
endif()

# The solver marks its loops over lanes for the vectorizer. No OpenMP library is linked.
if(NOT MSVC)
  set_source_files_properties(core/bindings/linear.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
endif()

# Only these two files may use wider instructions; dispatch.cpp calls them where they exist.
if(CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
elseif(CMAKE_CXX_COMPILER_ARCHITECTURE_ID)
  set(processor "${CMAKE_CXX_COMPILER_ARCHITECTURE_ID}")
else()
  set(processor "${CMAKE_SYSTEM_PROCESSOR}")
endif()
if(processor MATCHES "^(x86_64|x64|AMD64|amd64)$")
  if(MSVC)
    set(avx2 /arch:AVX2)
    set(avx512 /arch:AVX512)
  else()
    set(avx2 -mavx2 -mfma -mbmi -mpopcnt)
    set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
    # GCC 12 warns about the deliberately undefined vectors inside its own AVX-512 intrinsics.
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
      list(APPEND avx512 -Wno-uninitialized -Wno-maybe-uninitialized)
    endif()
  endif()
  set_source_files_properties(core/simd/avx2.cpp PROPERTIES COMPILE_OPTIONS "${avx2}")
  set_source_files_properties(core/simd/avx512.cpp PROPERTIES COMPILE_OPTIONS "${avx512}")
endif()

install(TARGETS _core LIBRARY DESTINATION lexarray)
