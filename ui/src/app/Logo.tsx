/** A crown that lets down roots of its own. */
export function Logo({ size }: { size: number }) {
  return (
    <svg
      className="good"
      width={size}
      height={size}
      viewBox="0 0 24 24"
      fill="none"
      stroke="currentColor"
      strokeWidth="1.8"
      strokeLinecap="round"
      strokeLinejoin="round"
      aria-hidden="true"
    >
      <path
        d="M5.5 12a3.5 3.5 0 0 1 .3-6.9 6.9 6.9 0 0 1 12.4 0 3.5 3.5 0 0 1 .3 6.9z"
        fill="currentColor"
        fillOpacity="0.16"
      />
      <path d="M12 12v10M7 12v6M17 12v7.5" />
    </svg>
  );
}
