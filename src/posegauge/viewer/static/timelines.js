export function timelinesTab() {}
