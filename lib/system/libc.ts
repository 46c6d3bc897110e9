/** Calls functions of the C library, for the few things that Deno has no way to ask of the kernel. */
export function withLibc<const S extends Deno.ForeignLibraryInterface, T>(
  symbols: S,
  use: (functions: Deno.DynamicLibrary<S>["symbols"]) => T,
): T {
  const name = Deno.build.os === "darwin" ? "/usr/lib/libSystem.B.dylib" : "libc.so.6";
  const library = Deno.dlopen(name, symbols);
  try {
    return use(library.symbols);
  } finally {
    library.close();
  }
}
