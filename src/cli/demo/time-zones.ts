function nameAt(timeZone: string, timeZoneName: 'longOffset' | 'longGeneric', date: Date): string | undefined {
  const parts = new Intl.DateTimeFormat('en', { timeZone, timeZoneName }).formatToParts(date);
  return parts.find(({ type }) => type === 'timeZoneName')?.value;
}

/** The time zones that Node knows, with this year's offsets, as JSON Lines. Their key column is `zone`. */
export function timeZoneLines(): string {
  const year = new Date().getUTCFullYear();
  const january = new Date(Date.UTC(year, 0, 15));
  const july = new Date(Date.UTC(year, 6, 15));
  const rows = Intl.supportedValuesOf('timeZone').map((zone) => ({
    zone,
    name: nameAt(zone, 'longGeneric', january),
    january: nameAt(zone, 'longOffset', january),
    july: nameAt(zone, 'longOffset', july),
  }));
  return rows.map((row) => JSON.stringify(row)).join('\n');
}
