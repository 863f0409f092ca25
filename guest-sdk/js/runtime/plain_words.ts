/** The words of a line of shell that is one command without quotes, and otherwise none. */
export function plainWords(line: string): string[] {
  const command = line.replace(/\s+2>\s*\/dev\/null\s*$/, "").trim();
  return /^[\w ./=:@,+-]+$/.test(command) ? command.split(/ +/) : [];
}
