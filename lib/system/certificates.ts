import { usageError } from "./errors.ts";
import { reading, readNamedFile } from "./read.ts";
import { MIB } from "./text.ts";

/** The PEM certificates in a file, without anything else that it holds. */
export function readCertificates(path: string): string {
  return reading(`the CA file ${path}`, () => {
    const blocks = readNamedFile(path, 4 * MIB)
      .match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
    if (!blocks) throw usageError("holds no PEM certificate");
    return `${blocks.join("\n").replaceAll("\r", "")}\n`;
  });
}
