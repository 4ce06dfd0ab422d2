// Line drawings on a grid of 16.

const PATHS = {
  close: "M4 4l8 8M12 4l-8 8",
  up: "M4 10l4-4 4 4",
  down: "M4 6l4 4 4-4",
  left: "M10 4L6 8l4 4",
  right: "M6 4l4 4-4 4",
  first: "M12 4L8 8l4 4M4.5 4v8",
  last: "M4 4l4 4-4 4M11.5 4v8",
  fold: "M5 2.5l3 3 3-3M5 13.5l3-3 3 3M3 8h10",
  unfold: "M5 5l3-3 3 3M5 11l3 3 3-3M3 8h10",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.5 10.5L14 14",
  sun: "M8 5.3a2.7 2.7 0 100 5.4 2.7 2.7 0 000-5.4zM8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1.1 1.1M11.9 11.9L13 13M3 13l1.1-1.1M11.9 4.1L13 3",
  moon: "M13.8 9.6A6 6 0 016.4 2.2a6 6 0 107.4 7.4z",
  help: "M8 1.2a6.8 6.8 0 100 13.6A6.8 6.8 0 008 1.2zM6.2 6.3C6.3 4 9.9 4 9.9 6.3 9.9 7.6 8 7.6 8 9M8 11.4v.1",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  range: "M2.5 3v10M13.5 3v10M2.5 8h11",
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  pin: "M6 2h4l-.5 4.5L12 9.5H4l2.5-3zM8 9.5V14",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton(props: {
  icon: IconName;
  label: string;
  onClick(): void;
  disabled?: boolean;
}) {
  const { icon, label, ...rest } = props;
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
