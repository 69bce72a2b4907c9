/** What a reload or another view must not lose, but a link need not carry. */

export function recall<T>(key: string): T | undefined {
  return JSON.parse(sessionStorage.getItem(`jstrata-${key}`) ?? "null") ?? undefined;
}

export function remember(key: string, value: unknown) {
  sessionStorage.setItem(`jstrata-${key}`, JSON.stringify(value));
}
