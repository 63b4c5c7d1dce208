import type { Feature } from "./feature";

const features = Object.values(import.meta.glob<Feature>("../*/feature.tsx", { eager: true, import: "default" }));

const byOrder = (a: { order: number }, b: { order: number }) => a.order - b.order;

export const screens = features.flatMap((feature) => feature.screens ?? []).sort(byOrder);
export const sessionTabs = features.flatMap((feature) => feature.sessionTabs ?? []).sort(byOrder);
export const completers = features.flatMap((feature) => feature.completions ?? []);
export const slashCommands = features.flatMap((feature) => feature.commands ?? []);

/** Every feature's part for one place in the window, each with a key for React. */
export function contributions<Place extends keyof Feature>(place: Place) {
  return features.flatMap((feature, key) => {
    const Part = feature[place];
    return Part ? [{ key, Part }] : [];
  });
}
