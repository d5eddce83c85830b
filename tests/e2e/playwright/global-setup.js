export default function (config) {
  process.env.FROM_SETUP = config.projects.map(project => project.name).join();
}
